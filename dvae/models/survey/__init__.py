"""The models of Ridgeway's survey (2016), grouped by their inductive bias."""
