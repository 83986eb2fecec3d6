"""Estimators to predictions."""
