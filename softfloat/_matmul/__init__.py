"""Matrix products, inner products and sums of codes."""
