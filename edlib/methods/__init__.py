"""The methods: each joins the steps into a classifier."""
