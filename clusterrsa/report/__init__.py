"""Findings, tables, figures and the page, from finished results.

Only `figures` imports matplotlib.
"""
