"""Reading, normalising and comparing PTX text. Everything here is a pure function of text."""
