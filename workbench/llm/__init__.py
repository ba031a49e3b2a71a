"""The model seam and its adapters."""
