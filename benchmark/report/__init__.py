"""Tables, figures and the page, drawn from stored results. Fits nothing."""
