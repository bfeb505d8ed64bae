"""The REST backend: operations of OpenAPI documents, offered as tools."""
