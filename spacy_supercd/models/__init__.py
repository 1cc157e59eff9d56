"""The Thinc and PyTorch models, and the starter that holds their pre-trained weights."""
