"""Stands in for the package of AWS's GPU images."""
