# SPDX-License-Identifier: GPL-3.0-or-later
"""Write everything that repeats a part of a declaration."""
