"""Strip: withholds the text that a person would not see, and puts it back in what a client sends."""
