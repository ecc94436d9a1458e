"""Models whose factors are pools of views, and ignore which view is shown (section 2.2)."""
