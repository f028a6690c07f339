import { ChatList } from './chat-list.js';
import { Chat } from './chat.js';
import { useChatId } from './hooks/use-chat-id.js';
import { useChats } from './hooks/use-chats.js';

export function App() {
  const [chatId, open] = useChatId();
  const chats = useChats();
  const title = chats.list.find(({ id }) => id === chatId)?.title;
  return (
    <>
      <ChatList chats={chats} currentId={chatId} onOpen={open} />
      <Chat key={chatId} id={chatId} title={title} onProgress={chats.refresh} />
    </>
  );
}
