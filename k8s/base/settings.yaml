embeddings:
  model: /usr/share/fathom/model
