"""Fits steps in order over named columns, and compiles them into a plan."""
