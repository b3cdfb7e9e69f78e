"""Reads TensorRT's `INetworkDefinition` into a graph that the analysis can walk.

It is given TensorRT's objects, and so imports neither TensorRT nor TensorRT-RTX.
"""
