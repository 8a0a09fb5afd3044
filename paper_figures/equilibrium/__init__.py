"""Networks at a temperature."""
