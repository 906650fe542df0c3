package config

// Embeddings chooses where vectors come from.
type Embeddings struct {
	// Model is "off", a static model's folder or Hugging Face name, or with URL the endpoint's name for a model.
	Model string `yaml:"model" env:"FATHOM_EMBEDDINGS"`
	// URL is the base of an OpenAI-compatible API.
	URL string `yaml:"url"`
}

func defaultEmbeddings() Embeddings { return Embeddings{} }
