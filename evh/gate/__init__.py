"""The check that a change made nothing worse.

`gate` takes each goal through these steps:

- `base`: the goal before the change.
- `pairing`: which run each arm is held against.
- `sides`, `tries`: which passes stand on either side of such a pair.
- `blockers`, `calibration`: what stops a comparison.
- `comparison`, `rules`: the numbers on each axis, and the verdict on them.
- `base_terms`: whether a pass would hold on the base's items, labels and scorer.
- `arm_check`: those last four steps, for one pair.
- `account`: what was compared, and what was not.
"""
