"""From descriptors to dictionaries, and to each image's histograms or codes in them."""
