"""The models of section 2.4, each made for one form of constraint."""
