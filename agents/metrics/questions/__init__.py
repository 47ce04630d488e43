"""Plain English questions about metrics, read and answered without a model.

Known phrases are taken out of the question one kind after another. What is left must be one of a few ways to ask
for a value. Any other word sends the question to the model.
"""
