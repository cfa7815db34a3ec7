import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import './no-eval.js';
import { App } from './app.js';
import { signInFromLink } from './session.js';
import './styles/index.css';

const linkProblem = await signInFromLink();

createRoot(document.getElementById('app') as HTMLElement).render(
  <StrictMode>
    <App linkProblem={linkProblem} />
  </StrictMode>,
);
