"""The forms that a model takes after its checks: types, expressions, the frozen program and the plan."""
