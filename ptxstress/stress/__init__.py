"""Stress: the modes, their timing, and whatever else the judgement asks for. It only measures."""
