"""Running trials and storing what they predict. It knows no paper, scheme or metric."""
