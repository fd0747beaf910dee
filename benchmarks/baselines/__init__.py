"""What a competent user would write from the equations: every facet at every step, in float32.

These are frozen. Do not tune them along with simcore, and never slow them.
"""
