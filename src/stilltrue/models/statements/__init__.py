"""The statement model: it tags what a message claims, and judges whether one text ends what another said."""
