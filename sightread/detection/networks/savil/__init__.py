"""SAViL-Det: a prompt-guided head that also names scripts."""
