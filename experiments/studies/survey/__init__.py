"""The toy figures of Ridgeway's survey (2016), and its models side by side."""
