"""What a request says: its fields, its GraphQL, and whether it is a beacon or a download."""
