"""Methods that pass labels among nearest neighbours.

Neighbours are Euclidean and exact, in time n^2 d; a row's duplicates count among them. Above 50,000
training rows the search is approximate if the extra `faiss` is installed, and otherwise warns.
Prediction is always exact. These models hold the scaled training rows.
"""
