"""All of `cluster` and `predict`: the rule, the model, its result and its page."""
