# SPDX-License-Identifier: GPL-3.0-or-later
"""Programs for those who work on the collection. They are not part of it."""
