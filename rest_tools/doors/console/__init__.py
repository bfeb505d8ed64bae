"""The console's pages for REST APIs: from a document to tools, and looking after them."""
