"""What a forecast is measured against."""
