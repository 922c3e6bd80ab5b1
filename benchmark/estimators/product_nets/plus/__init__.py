"""The steps of fitting lpbn-plus."""
