"""Where does a model fail? Each segment of the rows is tested against the rest."""
