"""Rules in words on real photographs and real people's judgements."""
