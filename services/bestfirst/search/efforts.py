"""The efforts with which tactics run. An effort is a share of a tactic's limits."""

from bestfirst.core.contracts import questions

FIRST_TRY = 0.06
BRIEF_TRY = 0.02  # the same for `simp`, which seldom needs more unless it loops
SECOND_TRY = 0.25  # later, if that was not enough; later still it gets all of them
ERROR_TEXT = 0.1  # when it runs again, so that a model can be told why it failed
POLISHING = 0.2  # for a shorter version of a step that worked
WHOLE_PROOF = questions.WHOLE_PROOF  # for a broken proof or a draft
EDITED_PROOF = 0.25  # for an edit of one that is quick
