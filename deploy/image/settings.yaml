# The image's defaults. They are in a file, since a variable would override the file that you mount in its place.
embeddings:
  model: /usr/share/fathom/model
