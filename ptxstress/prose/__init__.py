"""The findings and sentences of a result, made last, from what the judgement concluded."""
