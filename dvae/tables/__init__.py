"""Items, choices and labels: all that the rule learner knows of the world."""
