"""Puts the judgement's conclusion into words: a result's findings, advice and evidence."""
