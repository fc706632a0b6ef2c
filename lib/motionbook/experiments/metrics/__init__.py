"""Metrics for generated clips, and confidence intervals. This package imports no other part of `experiments`."""
