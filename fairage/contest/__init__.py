"""The balancing study: do synthetic faces make a classifier fairer than cheaper tricks do?"""
