"""Value objects: codes together with their format, which behave as numbers (spec/values.md)."""
