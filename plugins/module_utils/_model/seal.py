# SPDX-License-Identifier: GPL-3.0-or-later
"""The token that makes an ApprovedPlan. The import rules let only the guards use it."""

SEAL = object()
