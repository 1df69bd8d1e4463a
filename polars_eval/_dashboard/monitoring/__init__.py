"""The monitoring page: `facts` holds the findings and the verdict, and `sections` words them."""
