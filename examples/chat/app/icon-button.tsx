import type { ComponentProps } from 'react';

const PATHS = {
  edit: 'M3 17l1-4 9-9 3 3-9 9zM11 6l3 3',
  remove: 'M4 6h12M8 6V3.5h4V6M5.5 6l.8 10.5h7.4L14.5 6',
  menu: 'M3 5h14M3 10h14M3 15h14',
};

type Props = { icon: keyof typeof PATHS; label: string } & ComponentProps<'button'>;

export const IconButton = ({ icon, label, ...button }: Props) => (
  <button className={`icon ${icon}`} aria-label={label} title={label} {...button}>
    <svg viewBox="0 0 20 20" aria-hidden>
      <path d={PATHS[icon]} />
    </svg>
  </button>
);
