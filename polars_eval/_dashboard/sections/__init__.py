"""The words and charts of a page. They read the facts, and estimate nothing."""
