"""Logs of agents and chats, in the formats that their tools write."""
